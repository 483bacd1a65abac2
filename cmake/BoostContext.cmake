find_package(Boost CONFIG REQUIRED COMPONENTS context)
