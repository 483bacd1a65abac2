cmake_minimum_required(VERSION 3.20)
project(deliveries CXX)

find_package(longgrain 0.1 REQUIRED)
add_executable(deliveries main.cpp)
target_link_libraries(deliveries PRIVATE longgrain::longgrain)
