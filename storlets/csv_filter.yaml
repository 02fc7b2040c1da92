kind: storlet
name: csv_filter
file: csv_filter.py
media_type: text/csv; charset=utf-8
parameters:
  where: ""      # such as: temp > 20 and site = "North 1"
  columns: ""    # such as: ts,temp
  every: 1       # one row in so many, or in each period such as 5m
  time: ""       # the column of times for a period; the first by default
  by: ""         # a column, each of whose values is thinned apart from the others
  delimiter: ""  # the rest are found from the file, unless they are given
  decimal: ""
  skip: ""       # how many lines stand above the header
limits:
  time: 5m
  output: 4GB
