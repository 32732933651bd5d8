"""`twa plan`: the jobs, hours and disk that some targets would take."""
