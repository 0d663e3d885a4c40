"""What `/metrics` reports."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)

REQUESTS = Counter("mdpdsl_requests", "Requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram(
    "mdpdsl_request_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS
)
LIMITS_MET = Counter("mdpdsl_limits_met", "Requests refused at a limit.", ["limit"])
WAITING_REQUESTS = Gauge("mdpdsl_waiting_requests", "Requests waiting for a worker.")
BUSY_WORKERS = Gauge("mdpdsl_busy_workers", "Workers at work.", ["pool"])
WORKERS_ENDED = Counter("mdpdsl_workers_ended", "Workers that had to be replaced.", ["reason"])
JOBS_ENDED = Counter("mdpdsl_jobs_ended", "Jobs that this process ended.", ["status"])
STORE = Gauge("mdpdsl_store", "What the job store holds.", ["measure"])
