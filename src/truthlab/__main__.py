from truthlab.cli import main

main()
