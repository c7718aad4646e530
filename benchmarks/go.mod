module github.com/rff/rff/benchmarks

go 1.24.0

require (
	github.com/rff/rff v0.0.0
	golang.org/x/sys v0.41.0
	gonum.org/v1/gonum v0.17.0
	gonum.org/v1/netlib v0.0.0-20230729102104-8b8060e7531f
)

require (
	golang.org/x/exp v0.0.0-20260112195511-716be5621a96 // indirect
	golang.org/x/text v0.28.0 // indirect
)

replace github.com/rff/rff => ../
