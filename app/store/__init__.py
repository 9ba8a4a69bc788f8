"""The data that users create, in one home directory. Any number of threads and processes may share it."""
