"""How work on a population is compiled, laid out, and split over chunks, cores and devices."""
