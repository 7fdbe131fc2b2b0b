# SPDX-License-Identifier: GPL-2.0
"""Source code and object files. In most, each function calls an earlier one."""

import random
import subprocess
from pathlib import Path


def expression(rng: random.Random, depth: int = 2, form: str = "({1} {0} {2})",
               operators: tuple[str, ...] = ("+", "-", "*"),
               leaves: tuple[str, ...] = ("a", "b", "x")) -> str:
    if not depth:
        return rng.choice(leaves)
    return form.format(rng.choice(operators), *(
        expression(rng, rng.randrange(depth), form, operators, leaves) for _ in range(2)))


def function(rng: random.Random, number: int) -> str:
    """In what C and the shading language have in common."""
    call = f"f{rng.randrange(number)}(x, b)" if number else "x"
    return (f"/** Step {number}, which mixes @p a and @p b. */\nint f{number}(int a, int b)\n{{\n"
            f"  int x = a + {rng.randrange(999)};\n"
            f"  for (int i = 0; i < b; i++) {{\n    if ({expression(rng)} > i)\n"
            f"      x += {expression(rng, 3)};\n    else\n      x -= {expression(rng, 3)};\n  }}\n"
            f"  return {expression(rng)} + {call};\n}}\n\n")


def write_c(path: Path, rng: random.Random, functions: int) -> None:
    path.write_text("".join(function(rng, number) for number in range(functions)))


def write_project(path: Path, rng: random.Random, files: int) -> None:
    """C files, and a Doxyfile that works from the top of the repository."""
    path.mkdir()
    for file in range(files):
        (path / f"part{file}.c").write_text("/** @file */\n" + "".join(
            function(rng, 30 * file + number) for number in range(30)))
    (path / "Doxyfile").write_text(
        f"INPUT = build/bench/inputs/{path.name}\nOUTPUT_DIRECTORY = build/bench/output\n"
        "NUM_PROC_THREADS = 2\nSOURCE_BROWSER = YES\nGENERATE_LATEX = NO\nHAVE_DOT = NO\n")


def write_shader(path: Path, rng: random.Random, functions: int) -> None:
    calls = "".join(f"  sum += f{number}(sum, 3);\n" for number in range(functions))
    path.write_text("#version 450\nlayout(location = 0) out int sum;\n"
                    + "".join(function(rng, number) for number in range(functions))
                    + f"void main()\n{{\n{calls}}}\n")


def write_wat(path: Path, rng: random.Random, functions: int) -> None:
    def value() -> str:
        return expression(rng, 4, "(i32.{} {} {})", ("add", "sub", "mul", "and", "xor"),
                          ("(local.get 0)", "(local.get 1)", "(local.get 2)", "(i32.const 8)",
                           "(i32.load (local.get 0))"))

    path.write_text("(module (memory 1)\n" + "".join(
        f'(func $f{n} (export "f{n}") (param i32 i32) (result i32) (local i32)\n'
        f" (loop $again (local.set 2 {value()})\n"
        f"  (if {value()} (then (i32.store (local.get 1) {value()})))\n"
        f"  (br_if $again {value()}))\n"
        f" (call $f{rng.randint(0, n)} {value()} {value()}))\n" for n in range(functions)) + ")\n")


def write_nasm(path: Path, rng: random.Random, functions: int) -> None:
    macro = "%macro step 2\n mov rax, [rdi + %1]\n imul rax, %2\n add rsi, rax\n%endmacro\n"
    path.write_text(macro + "".join(
        f"global f{n}\nf{n}:\n push rbx\n.again:\n step {rng.randrange(999)}, {rng.randrange(99)}\n"
        f" call f{rng.randint(0, n)}\n dec rbx\n jnz .again\n pop rbx\n ret\n"
        for n in range(functions)))


def write_assembly(path: Path, rng: random.Random, functions: int) -> None:
    """As a compiler writes it with -ffunction-sections."""
    path.write_text("".join(
        f'.section .rodata.str1.1,"aMS",@progbits,1\n.L{n}: .string "text {rng.randrange(10**6)}"\n'
        f'.section .text.f{n},"ax"\n.globl f{n}\n.type f{n},@function\nf{n}:\n.cfi_startproc\n'
        f"push %rbx\n.cfi_def_cfa_offset 16\nlea .L{n}(%rip),%rdi\ncall f{rng.randint(0, n)}\n"
        f"add ${rng.randrange(999)},%eax\ncall f{rng.randint(0, n)}\npop %rbx\nret\n.cfi_endproc\n"
        for n in range(functions)) + '.section .note.GNU-stack,""\n')


def write_archive(path: Path, rng: random.Random, objects: int) -> None:
    """Copies of one object of 2,000 functions, each copy with names of its own."""
    def tool(*argv: str) -> None:
        subprocess.run(argv, cwd=path.parent, check=True)

    write_assembly(path.parent / "unit.s", rng, 2000)
    tool("as", "-o", "unit.o", "unit.s")
    for number in range(objects):
        tool("objcopy", f"--prefix-symbols=unit{number}_", "unit.o", f"{number}.o")
    tool("ar", "rcD", path.name, *(f"{number}.o" for number in range(objects)))


def write_verilog(path: Path, rng: random.Random, stages: int) -> None:
    """A pipeline."""
    def stage(n: int) -> str:
        leaves = tuple(f"r{rng.randint(max(0, n - 8), n - 1)}" for _ in range(3))
        value = expression(rng, 3, operators=("+", "-", "^", "&", "|"), leaves=leaves)
        return (f"reg [15:0] r{n} = {rng.randrange(1 << 16)};\n"
                f"always @(posedge clock) r{n} <= r{n - 1} + {value};\n")

    path.write_text("module top(input clock, input [15:0] r0, output [15:0] out);\n"
                    + "".join(map(stage, range(1, stages + 1)))
                    + f"assign out = r{stages};\nendmodule\n")


def write_grammar(path: Path, rng: random.Random, statements: int) -> None:
    def statement(n: int) -> str:
        parts = " ',' ".join(rng.choices(["sum", "NAME", "block", "'(' sum ')'"], k=4))
        return f"| KEY{n} {parts} ';' {{ $$ = $2; }}\n"

    keys = " ".join(f"KEY{n}" for n in range(statements))
    path.write_text(f"%token NAME {keys}\n%%\nlist: %empty | list statement;\n"
                    "block: '{' list '}';\nsum: term | sum '+' term;\n"
                    "term: NAME | term '*' NAME;\nstatement: block\n"
                    + "".join(map(statement, range(statements))) + ";\n")


def write_proto(path: Path, rng: random.Random, messages: int) -> None:
    def field(message: int, n: int) -> str:
        kind = rng.choice(["int64", "string", "repeated double", f"M{rng.randint(0, message)}"])
        return f"  {kind} field{n} = {n};\n"

    path.write_text('syntax = "proto3";\n' + "".join(
        f"message M{m} {{\n" + "".join(field(m, n) for n in range(1, rng.randint(3, 14))) + "}\n"
        for m in range(messages)))


def write_rust(path: Path, rng: random.Random, types: int) -> None:
    def fields(n: int) -> str:
        kinds = ["u32", "f64", "[u8; 16]", "*const u8", f"*mut S{n % 50}"]
        return "".join(f"    pub field{i}: {rng.choice(kinds)},\n"
                       for i in range(rng.randint(2, 9)))

    path.write_text("".join(
        f"/// Record {n}.\n#[repr(C)]\npub struct S{n} {{\n{fields(n)}}}\n\n#[no_mangle]\n"
        f'pub extern "C" fn f{n}(s: &S{n}, a: i32, b: i32, x: i32) -> i32 {{\n'
        f"    {expression(rng, 3)}\n}}\n\n" for n in range(types)))


def write_styles(path: Path, rng: random.Random, rules: int) -> None:
    mixin = ("@mixin box($size, $tint) { padding: $size * 2; color: darken($tint, 10%);\n"
             "  &:hover { color: mix($tint, white); } }\n")
    path.write_text(mixin + "".join(
        f".part{n} {{ @include box({rng.randint(1, 20)}px, #{rng.randrange(1 << 24):06x});\n"
        f"  @for $i from 1 through 3 {{ .column#{{$i}} > a {{ width: 100% / $i; }} }} }}\n"
        for n in range(rules)))


def write_makefile(path: Path, rng: random.Random, targets: int) -> None:
    path.write_text(
        "all: $(patsubst %,part%.o," + " ".join(map(str, range(targets))) + ")\n\techo linked\n"
        "%.o: %.c\n\tcc $(addprefix -I,$(sort $(dir $^))) -c -o $@ $<\n"
        "%.c %.h:\n\ttouch $@\n" + "".join(
            f"part{n}.o: " + " ".join(f"lib{h % 20}/h{h}.h" for h in rng.sample(range(2000), 30))
            + "\n" for n in range(targets)))
