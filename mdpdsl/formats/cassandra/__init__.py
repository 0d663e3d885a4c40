"""Anthony Cassandra's format for MDPs."""
