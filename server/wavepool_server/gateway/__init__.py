"""The gRPC front: tokens, quotas, metrics and the lives of workers. It never parses what a tenant sends."""
