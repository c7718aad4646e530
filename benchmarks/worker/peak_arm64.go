package main

func peakLoops() peak { return peak{multiplyAddNEON, 24 * 16, readNEON} }

func multiplyAddNEON(steps int)
func readNEON(from *float32, bytes int)
