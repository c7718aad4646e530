package conformance

import "testing"

func (s *suite) learners(*testing.T) {}
