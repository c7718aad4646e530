// Package learnersuite has only tests: the suite that every learner must pass, as conformance is for maps.
//
// problem_test.go generates the problems, learner_test.go lists the learners, and suite_test.go judges each
// learner on fresh rows of each problem. pitfall_test.go has single inputs whose right results are known.
// later_test.go, unlike_test.go and served_test.go serve package tabular rows that are unlike those it has fitted.
package learnersuite
