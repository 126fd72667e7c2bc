complete -c fabscope -a '(fabscope complete -- (commandline -opc)[2..] (commandline -ct) 2>/dev/null)'
