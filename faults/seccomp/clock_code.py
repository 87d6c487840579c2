"""The machine code that `vdso.py` puts in a program, in place of the kernel's functions that read the clock.

Each function makes the real system call, and adds the clock's offset from a table that lies just before
the code. The call's sixth argument is MARK, by which the seccomp filter lets it pass without a stop.
Each line has the bytes of one instruction, and then what they mean.
"""

MARK = 0x7A11C10C
TABLE_CLOCKS = 12  # it has an offset in nanoseconds for each clock id below this

_X86_64 = """
    gettimeofday:
        41b90cc1117a    mov r9d, MARK
        b860000000      mov eax, SYS_gettimeofday
        0f05            syscall
        4531c9          xor r9d, r9d
        4885ff          test rdi, rdi
        7419            je done
        4889fe          mov rsi, rdi
        31ff            xor edi, edi
        e82b000000      call clock_gettime
        4869d2d34d6210  imul rdx, rdx, 0x10624dd3
        48c1ea26        shr rdx, 38  (with the line above, divides by 1000)
        48895608        mov [rsi+0x8], rdx
    done:
        c3              ret
    time:
        57              push rdi
        4883ec10        sub rsp, 0x10
        4889e6          mov rsi, rsp
        31ff            xor edi, edi
        e80c000000      call clock_gettime
        58              pop rax
        5f              pop rdi
        5f              pop rdi
        4885ff          test rdi, rdi
        74e8            je done
        488907          mov [rdi], rax
        c3              ret
    clock_gettime:
        41b90cc1117a    mov r9d, MARK
        b8e4000000      mov eax, SYS_clock_gettime
        0f05            syscall
        4531c9          xor r9d, r9d
        89ff            mov edi, edi
        83ff0c          cmp edi, 12  (the table ends there)
        73cd            jae done
        85c0            test eax, eax
        75c9            jne done
        488d0d34ffffff  lea rcx, [table]
        48690600ca9a3b  imul rax, [rsi], 1000000000
        48034608        add rax, [rsi+0x8]
        480304f9        add rax, [rcx+rdi*8]
        31d2            xor edx, edx
        b900ca9a3b      mov ecx, 1000000000
        48f7f1          div rcx
        488906          mov [rsi], rax
        48895608        mov [rsi+0x8], rdx
        31c0            xor eax, eax
        c3              ret
"""

_AARCH64 = """
    gettimeofday:
        e90300aa  mov x9, x0
        85219852  mov w5, low half of MARK
        2542af72  movk w5, high half of MARK
        281580d2  mov x8, SYS_gettimeofday
        010000d4  svc #0x0
        050080d2  mov x5, #0x0
        490300b4  cbz x9, done
        e10309aa  mov x1, x9
        000080d2  mov x0, #0x0
        0a7d80d2  mov x10, 1000  (the answer is in microseconds)
        02000014  b read
    clock_gettime:
        2a0080d2  mov x10, #0x1
    read:
        e903002a  mov w9, w0
        85219852  mov w5, low half of MARK
        2542af72  movk w5, high half of MARK
        280e80d2  mov x8, SYS_clock_gettime
        010000d4  svc #0x0
        050080d2  mov x5, #0x0
        c00100b5  cbnz x0, done
        3f310071  cmp w9, 12  (the table ends there)
        82010054  b.cs done
        6bfaff10  adr x11, table
        6b7969f8  ldr x11, [x11, x9, lsl #3]
        220c40a9  ldp x2, x3, [x1]
        04409952  mov w4, low half of 1000000000
        4473a772  movk w4, high half of 1000000000
        430c049b  madd x3, x2, x4, x3
        63000b8b  add x3, x3, x11
        6208c49a  udiv x2, x3, x4
        438c049b  msub x3, x2, x4, x3
        6308ca9a  udiv x3, x3, x10
        220c00a9  stp x2, x3, [x1]
    done:
        c0035fd6  ret
"""


def code_for(machine: str) -> tuple[bytes, dict[str, int]]:
    """The code, and the position of each label in it."""
    code, labels = b"", {}
    for line in (_X86_64 if machine == "x86_64" else _AARCH64).strip().splitlines():
        word = line.split()[0]
        if word.endswith(":"):
            labels[word[:-1]] = len(code)
        else:
            code += bytes.fromhex(word)
    return code, labels


def jump(machine: str, distance: int, room: int) -> bytes:
    """A jump to `distance` bytes after its own start, to replace a function of `room` bytes."""
    if machine == "x86_64":
        return b"\xe9" + (distance - 5).to_bytes(4, "little", signed=True)
    landing = bytes.fromhex("5f2403d5") if room >= 8 else b""  # "bti c", for processors that guard calls
    return landing + (0x14000000 | (distance - len(landing)) // 4).to_bytes(4, "little")
