//! The library that clweave loads into a program to record its OpenCL calls.
