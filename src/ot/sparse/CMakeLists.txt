target_sources(longgrain PRIVATE)
