workspace(name = "glt_tf")
