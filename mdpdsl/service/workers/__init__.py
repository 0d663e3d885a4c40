"""Worker processes. They and the server share `protocol`.

in the server   pool (the queue of requests), slots (deadlines, replacing), process (start, end)
in a worker     worker (its loop), memory (its cap), execution, parsing and schemas (one order)
before both     warmup, in the process from which workers are forked
"""
