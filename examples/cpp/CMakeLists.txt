cmake_minimum_required(VERSION 3.20)
project(deliveries CXX)

find_package(longgrain 0.1 REQUIRED)
add_executable(deliveries main.cpp)
target_link_libraries(deliveries PRIVATE longgrain::longgrain)
add_executable(own_regulariser own_regulariser.cpp)
target_link_libraries(own_regulariser PRIVATE longgrain::longgrain)
