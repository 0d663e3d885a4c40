"""Tables as spreadsheets save them: transitions, and the numbers of a param."""
