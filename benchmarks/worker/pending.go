package main

import (
	"log"
	"reflect"

	"gonum.org/v1/gonum/mat"

	"github.com/rff/rff/learn"
)

// These let the worker build before learn has WithFloat32 and Options.Tolerance.

func withFloat32(r *learn.Regressor, x mat.Matrix) *learn.Regressor {
	if r, ok := any(r).(interface {
		WithFloat32(mat.Matrix, float64) (*learn.Regressor, error)
	}); ok {
		return must(r.WithFloat32(x, 1e-3))
	}
	log.Println("learn has no WithFloat32: timing float64")
	return r
}

func withTolerance(tolerance float64) (opts learn.Options) {
	if field := reflect.ValueOf(&opts).Elem().FieldByName("Tolerance"); field.IsValid() {
		field.SetFloat(tolerance)
	}
	return opts
}
