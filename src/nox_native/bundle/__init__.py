"""Copy programs with their libraries, data and licences, so that they run on other machines."""
