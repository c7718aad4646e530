package learn

// FitLogisticWithin is FitLogistic with another budget for kept features.
var FitLogisticWithin = fitLogistic
