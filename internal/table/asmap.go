package table

import "github.com/rff/rff/internal/maps"

// AsMap returns the *pipeline.Encoder that holds e, which must not change afterwards. Package
// pipeline sets it, so that a learner can wrap the curves that it has trained without a
// constructor in the public API.
var AsMap func(e *Encoding) maps.Map
