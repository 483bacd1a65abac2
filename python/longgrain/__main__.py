from longgrain.cli import main

main()
