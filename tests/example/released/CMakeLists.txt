cmake_minimum_required(VERSION 3.25)
project(Abacus CXX)

find_package(Fabscope REQUIRED)
fabscope_program(abacus-scope TRANSPORTS abacus)
