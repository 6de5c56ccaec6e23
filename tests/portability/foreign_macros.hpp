// Macros that <windows.h> and Qt define before a program ever includes seriate.
#pragma once

#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define near
#define far
#define pascal
#define small char
#define hyper long long
#define interface struct
#define IN
#define OUT
#define OPTIONAL
#define ERROR 0
#define DELETE 0x00010000L

#define emit
#define slots
#define signals public
#define forever for (;;)
#define foreach(variable, container) for (variable : container)
