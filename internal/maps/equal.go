package maps

import (
	"bytes"
	"reflect"
	"unsafe"
)

// Equal reports whether two maps are known to give the same features: the library's
// if their parameters are equal, and a user's if they are the same value.
func Equal(a, b Map) bool {
	k := kindOf(a)
	switch {
	case reflect.TypeOf(a) != reflect.TypeOf(b):
		return false
	case sameBits(a, b):
		return true
	case k == nil && reflect.ValueOf(a).Comparable():
		return a == b
	case k == nil:
		return reflect.DeepEqual(a, b)
	case a.InputDim() != b.InputDim() || a.OutputDim() != b.OutputDim():
		return false
	case k.Equal != nil:
		return k.Equal(a, b)
	}
	savedA, errA := Save(a)
	savedB, errB := Save(b)
	return errA == nil && errB == nil && bytes.Equal(savedA, savedB)
}

// sameBits reports whether b is a copy of a, which has its type. Go has no other way
// to compare values that hold functions or NaN.
func sameBits(a, b any) bool {
	memory := func(v any) []byte {
		held := reflect.New(reflect.TypeOf(v))
		held.Elem().Set(reflect.ValueOf(v))
		return unsafe.Slice((*byte)(held.UnsafePointer()), held.Type().Elem().Size())
	}
	return bytes.Equal(memory(a), memory(b))
}
