#include "textflag.h"

// clock has C's convention: DI is the clock, of which 0 is the wall's, and SI points to the seconds of the result.
TEXT clock<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ  ·realClock(SB), AX
	TESTL DI, DI
	JEQ   wall
	JMP   AX

wall:
	PUSHQ SI
	CALL  AX
	POPQ  SI
	MOVQ  ·aheadSeconds(SB), CX
	MOVQ  (CX), CX
	ADDQ  CX, (SI)
	RET

TEXT ·replaceClock(SB), NOSPLIT, $0
	MOVQ runtime·vdsoClockgettimeSym(SB), AX
	MOVQ AX, ·realClock(SB)
	LEAQ clock<>(SB), AX
	MOVQ AX, runtime·vdsoClockgettimeSym(SB)
	RET
