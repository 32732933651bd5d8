# The paper's settings, against which captions report departures.
