"""Jobs: their store, their life in it, and the threads that run them."""
