"""The HTTP service. Each part imports only those before it:

settings, problems, logs, metrics   what all parts share
shutdown                            draining and halting, on a signal
workers                             the processes in which models are read and solved
jobs                                work that is stored, and survives a crash
http                                the routes
server                              `serve` and `worker`
"""
