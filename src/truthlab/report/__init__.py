"""Tables, plots and files, made from finished results alone."""
