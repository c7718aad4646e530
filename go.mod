module github.com/rff/rff

go 1.24.0

require (
	github.com/google/renameio/v2 v2.0.0
	golang.org/x/exp v0.0.0-20260112195511-716be5621a96
	golang.org/x/sys v0.41.0
	golang.org/x/text v0.28.0
	gonum.org/v1/gonum v0.17.0
	pgregory.net/rapid v1.3.0
)
