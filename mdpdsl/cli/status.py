"""The exit status of a command that did not simply succeed."""

FAULTY = 1
WRONG_USAGE = 2
NOT_CONVERGED = 3
INTERRUPTED = 130  # as a shell reports a process that Ctrl-C has ended
CLOSED_PIPE = 141  # and one that SIGPIPE has ended
