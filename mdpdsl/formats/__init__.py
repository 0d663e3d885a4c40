"""Models from and to other tools. Each line imports only the lines above it.

common/                                         what every reader and writer shares
arrays/ cassandra/ csv/ gymnasium/ text/ umb/   one format each
policies/                                       policies from JSON, CSV and mappings
registry                                        the file formats, and which one a file has
"""
