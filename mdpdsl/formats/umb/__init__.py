"""UMB, the binary format that Storm and PRISM exchange."""
