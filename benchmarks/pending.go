package main

import "slices"

// ready leaves out the jobs whose packages the library does not have yet.
func ready(names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.Contains([]string{"tables", "covtype"}, name)
	})
}
