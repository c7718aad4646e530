package rff

// CalibrateWith is Calibrate on maps that the test draws.
var CalibrateWith = calibrate
