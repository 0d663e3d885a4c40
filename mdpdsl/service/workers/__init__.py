"""Worker processes: what runs inside one, and how the server starts, feeds and stops them."""
