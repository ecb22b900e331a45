"""The method of the paper that won the WSDM Cup 2017."""
