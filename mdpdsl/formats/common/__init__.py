"""What all formats share: a reader fills a `RawModel` for `build`, and a writer takes `export`."""
