package learn

import (
	"fmt"

	"github.com/rff/rff/internal/design"
	"github.com/rff/rff/internal/errs"
)

// A Device is a GPU to fit on. Package cuda opens one.
type Device interface {
	fmt.Stringer
	design.Lender
}

// lend has a device, unless it is nil, do the work on some features until end is called.
func lend(d Device, f *design.Features) (end func(), err error) {
	if d == nil {
		return func() {}, nil
	}
	if f.Map.Sparse {
		return nil, errs.Unsupported("a Device takes only dense features, and those of %v are sparse; fit it on the CPU, with no Device", f.Map)
	}
	if f.Device, err = design.Borrow(d); err != nil {
		return nil, err
	}
	return f.Device.End, nil
}
