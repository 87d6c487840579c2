from tailproof.cli import main

main()
