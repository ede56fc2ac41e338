//! The opcode table: each opcode's mnemonic, and how it decodes.

use super::Condition::*;
use super::Instruction::{self, *};
use super::Invocation::*;
use super::Operator::*;
use super::reader::Reader;
use super::{Bci, Bytecode, CpIndex, Kind as K, Type};

macro_rules! opcodes {
    (|$reader:ident, $at:ident| $($code:literal $mnemonic:ident $decoded:expr;)*) => {
        #[inline(always)]
        fn decode<'a>($reader: &mut Reader<'a>, $at: Bci) -> Option<Instruction<'a>> {
            Some(match $reader.u8()? {
                $($code => $decoded,)*
                _ => return None,
            })
        }

        pub(super) fn opcode(mnemonic: &str) -> Option<u8> {
            match mnemonic {
                $(stringify!($mnemonic) => Some($code),)*
                _ => None,
            }
        }

        pub(super) fn mnemonic(opcode: u8) -> Option<&'static str> {
            match opcode {
                $($code => Some(stringify!($mnemonic)),)*
                _ => None,
            }
        }
    };
}

opcodes! { |r, at|
    0x00 nop             Nop;
    0x01 aconst_null     Null;
    0x02 iconst_m1       Int(-1);
    0x03 iconst_0        Int(0);
    0x04 iconst_1        Int(1);
    0x05 iconst_2        Int(2);
    0x06 iconst_3        Int(3);
    0x07 iconst_4        Int(4);
    0x08 iconst_5        Int(5);
    0x09 lconst_0        Long(0);
    0x0a lconst_1        Long(1);
    0x0b fconst_0        Float(0.0);
    0x0c fconst_1        Float(1.0);
    0x0d fconst_2        Float(2.0);
    0x0e dconst_0        Double(0.0);
    0x0f dconst_1        Double(1.0);
    0x10 bipush          Int((r.u8()? as i8).into());
    0x11 sipush          Int((r.u16()? as i16).into());
    0x12 ldc             Constant(CpIndex(r.u8()?.into()));
    0x13 ldc_w           Constant(r.index()?);
    0x14 ldc2_w          WideConstant(r.index()?);
    0x15 iload           Load(K::Int, r.u8()?.into());
    0x16 lload           Load(K::Long, r.u8()?.into());
    0x17 fload           Load(K::Float, r.u8()?.into());
    0x18 dload           Load(K::Double, r.u8()?.into());
    0x19 aload           Load(K::Reference, r.u8()?.into());
    0x1a iload_0         Load(K::Int, 0);
    0x1b iload_1         Load(K::Int, 1);
    0x1c iload_2         Load(K::Int, 2);
    0x1d iload_3         Load(K::Int, 3);
    0x1e lload_0         Load(K::Long, 0);
    0x1f lload_1         Load(K::Long, 1);
    0x20 lload_2         Load(K::Long, 2);
    0x21 lload_3         Load(K::Long, 3);
    0x22 fload_0         Load(K::Float, 0);
    0x23 fload_1         Load(K::Float, 1);
    0x24 fload_2         Load(K::Float, 2);
    0x25 fload_3         Load(K::Float, 3);
    0x26 dload_0         Load(K::Double, 0);
    0x27 dload_1         Load(K::Double, 1);
    0x28 dload_2         Load(K::Double, 2);
    0x29 dload_3         Load(K::Double, 3);
    0x2a aload_0         Load(K::Reference, 0);
    0x2b aload_1         Load(K::Reference, 1);
    0x2c aload_2         Load(K::Reference, 2);
    0x2d aload_3         Load(K::Reference, 3);
    0x2e iaload          ArrayLoad(Type::Int);
    0x2f laload          ArrayLoad(Type::Long);
    0x30 faload          ArrayLoad(Type::Float);
    0x31 daload          ArrayLoad(Type::Double);
    0x32 aaload          ArrayLoad(Type::Reference);
    0x33 baload          ArrayLoad(Type::Byte);
    0x34 caload          ArrayLoad(Type::Char);
    0x35 saload          ArrayLoad(Type::Short);
    0x36 istore          Store(K::Int, r.u8()?.into());
    0x37 lstore          Store(K::Long, r.u8()?.into());
    0x38 fstore          Store(K::Float, r.u8()?.into());
    0x39 dstore          Store(K::Double, r.u8()?.into());
    0x3a astore          Store(K::Reference, r.u8()?.into());
    0x3b istore_0        Store(K::Int, 0);
    0x3c istore_1        Store(K::Int, 1);
    0x3d istore_2        Store(K::Int, 2);
    0x3e istore_3        Store(K::Int, 3);
    0x3f lstore_0        Store(K::Long, 0);
    0x40 lstore_1        Store(K::Long, 1);
    0x41 lstore_2        Store(K::Long, 2);
    0x42 lstore_3        Store(K::Long, 3);
    0x43 fstore_0        Store(K::Float, 0);
    0x44 fstore_1        Store(K::Float, 1);
    0x45 fstore_2        Store(K::Float, 2);
    0x46 fstore_3        Store(K::Float, 3);
    0x47 dstore_0        Store(K::Double, 0);
    0x48 dstore_1        Store(K::Double, 1);
    0x49 dstore_2        Store(K::Double, 2);
    0x4a dstore_3        Store(K::Double, 3);
    0x4b astore_0        Store(K::Reference, 0);
    0x4c astore_1        Store(K::Reference, 1);
    0x4d astore_2        Store(K::Reference, 2);
    0x4e astore_3        Store(K::Reference, 3);
    0x4f iastore         ArrayStore(Type::Int);
    0x50 lastore         ArrayStore(Type::Long);
    0x51 fastore         ArrayStore(Type::Float);
    0x52 dastore         ArrayStore(Type::Double);
    0x53 aastore         ArrayStore(Type::Reference);
    0x54 bastore         ArrayStore(Type::Byte);
    0x55 castore         ArrayStore(Type::Char);
    0x56 sastore         ArrayStore(Type::Short);
    0x57 pop             shuffle(1, &[]);
    0x58 pop2            shuffle(2, &[]);
    0x59 dup             shuffle(1, &[0, 0]);
    0x5a dup_x1          shuffle(2, &[1, 0, 1]);
    0x5b dup_x2          shuffle(3, &[2, 0, 1, 2]);
    0x5c dup2            shuffle(2, &[0, 1, 0, 1]);
    0x5d dup2_x1         shuffle(3, &[1, 2, 0, 1, 2]);
    0x5e dup2_x2         shuffle(4, &[2, 3, 0, 1, 2, 3]);
    0x5f swap            shuffle(2, &[1, 0]);
    0x60 iadd            Arithmetic(K::Int, Add);
    0x61 ladd            Arithmetic(K::Long, Add);
    0x62 fadd            Arithmetic(K::Float, Add);
    0x63 dadd            Arithmetic(K::Double, Add);
    0x64 isub            Arithmetic(K::Int, Sub);
    0x65 lsub            Arithmetic(K::Long, Sub);
    0x66 fsub            Arithmetic(K::Float, Sub);
    0x67 dsub            Arithmetic(K::Double, Sub);
    0x68 imul            Arithmetic(K::Int, Mul);
    0x69 lmul            Arithmetic(K::Long, Mul);
    0x6a fmul            Arithmetic(K::Float, Mul);
    0x6b dmul            Arithmetic(K::Double, Mul);
    0x6c idiv            Arithmetic(K::Int, Div);
    0x6d ldiv            Arithmetic(K::Long, Div);
    0x6e fdiv            Arithmetic(K::Float, Div);
    0x6f ddiv            Arithmetic(K::Double, Div);
    0x70 irem            Arithmetic(K::Int, Rem);
    0x71 lrem            Arithmetic(K::Long, Rem);
    0x72 frem            Arithmetic(K::Float, Rem);
    0x73 drem            Arithmetic(K::Double, Rem);
    0x74 ineg            Negate(K::Int);
    0x75 lneg            Negate(K::Long);
    0x76 fneg            Negate(K::Float);
    0x77 dneg            Negate(K::Double);
    0x78 ishl            Arithmetic(K::Int, Shl);
    0x79 lshl            Arithmetic(K::Long, Shl);
    0x7a ishr            Arithmetic(K::Int, Shr);
    0x7b lshr            Arithmetic(K::Long, Shr);
    0x7c iushr           Arithmetic(K::Int, Ushr);
    0x7d lushr           Arithmetic(K::Long, Ushr);
    0x7e iand            Arithmetic(K::Int, And);
    0x7f land            Arithmetic(K::Long, And);
    0x80 ior             Arithmetic(K::Int, Or);
    0x81 lor             Arithmetic(K::Long, Or);
    0x82 ixor            Arithmetic(K::Int, Xor);
    0x83 lxor            Arithmetic(K::Long, Xor);
    0x84 iinc            Increment(r.u8()?.into(), (r.u8()? as i8).into());
    0x85 i2l             Convert(K::Int, Type::Long);
    0x86 i2f             Convert(K::Int, Type::Float);
    0x87 i2d             Convert(K::Int, Type::Double);
    0x88 l2i             Convert(K::Long, Type::Int);
    0x89 l2f             Convert(K::Long, Type::Float);
    0x8a l2d             Convert(K::Long, Type::Double);
    0x8b f2i             Convert(K::Float, Type::Int);
    0x8c f2l             Convert(K::Float, Type::Long);
    0x8d f2d             Convert(K::Float, Type::Double);
    0x8e d2i             Convert(K::Double, Type::Int);
    0x8f d2l             Convert(K::Double, Type::Long);
    0x90 d2f             Convert(K::Double, Type::Float);
    0x91 i2b             Convert(K::Int, Type::Byte);
    0x92 i2c             Convert(K::Int, Type::Char);
    0x93 i2s             Convert(K::Int, Type::Short);
    0x94 lcmp            Compare(K::Long, 0);
    0x95 fcmpl           Compare(K::Float, -1);
    0x96 fcmpg           Compare(K::Float, 1);
    0x97 dcmpl           Compare(K::Double, -1);
    0x98 dcmpg           Compare(K::Double, 1);
    0x99 ifeq            If(K::Int, Eq, near(r, at)?);
    0x9a ifne            If(K::Int, Ne, near(r, at)?);
    0x9b iflt            If(K::Int, Lt, near(r, at)?);
    0x9c ifge            If(K::Int, Ge, near(r, at)?);
    0x9d ifgt            If(K::Int, Gt, near(r, at)?);
    0x9e ifle            If(K::Int, Le, near(r, at)?);
    0x9f if_icmpeq       IfCompare(K::Int, Eq, near(r, at)?);
    0xa0 if_icmpne       IfCompare(K::Int, Ne, near(r, at)?);
    0xa1 if_icmplt       IfCompare(K::Int, Lt, near(r, at)?);
    0xa2 if_icmpge       IfCompare(K::Int, Ge, near(r, at)?);
    0xa3 if_icmpgt       IfCompare(K::Int, Gt, near(r, at)?);
    0xa4 if_icmple       IfCompare(K::Int, Le, near(r, at)?);
    0xa5 if_acmpeq       IfCompare(K::Reference, Eq, near(r, at)?);
    0xa6 if_acmpne       IfCompare(K::Reference, Ne, near(r, at)?);
    0xa7 goto            Goto(near(r, at)?);
    0xa8 jsr             Jsr(near(r, at)?);
    0xa9 ret             Ret(r.u8()?.into());
    0xaa tableswitch     switch(r, at, true)?;
    0xab lookupswitch    switch(r, at, false)?;
    0xac ireturn         Return(Some(K::Int));
    0xad lreturn         Return(Some(K::Long));
    0xae freturn         Return(Some(K::Float));
    0xaf dreturn         Return(Some(K::Double));
    0xb0 areturn         Return(Some(K::Reference));
    0xb1 return          Return(None);
    0xb2 getstatic       GetStatic(r.index()?);
    0xb3 putstatic       PutStatic(r.index()?);
    0xb4 getfield        GetField(r.index()?);
    0xb5 putfield        PutField(r.index()?);
    0xb6 invokevirtual   Invoke(Virtual, r.index()?);
    0xb7 invokespecial   Invoke(Special, r.index()?);
    0xb8 invokestatic    Invoke(Static, r.index()?);
    0xb9 invokeinterface Invoke(Interface, (r.index()?, r.u16()?).0);
    0xba invokedynamic   Invoke(Dynamic, (r.index()?, r.u16()?).0);
    0xbb new             New(r.index()?);
    0xbc newarray        NewArray(array_type(r.u8()?)?);
    0xbd anewarray       NewReferenceArray(r.index()?);
    0xbe arraylength     ArrayLength;
    0xbf athrow          Throw;
    0xc0 checkcast       CheckCast(r.index()?);
    0xc1 instanceof      InstanceOf(r.index()?);
    0xc2 monitorenter    MonitorEnter;
    0xc3 monitorexit     MonitorExit;
    0xc4 wide            wide(r)?;
    0xc5 multianewarray  NewMultiArray(r.index()?, r.u8()?);
    0xc6 ifnull          If(K::Reference, Eq, near(r, at)?);
    0xc7 ifnonnull       If(K::Reference, Ne, near(r, at)?);
    0xc8 goto_w          Goto(far(r, at)?);
    0xc9 jsr_w           Jsr(far(r, at)?);
}

impl<'a> Bytecode<'a> {
    /// The instruction at `bci` and the index of the next one. `None` if it is malformed or cut short.
    #[inline(always)] // The caller's `match` then merges with the decoder's, which start-up time shows.
    pub fn instruction(&self, bci: Bci) -> Option<(Instruction<'a>, Bci)> {
        let mut reader = Reader(self.bytes.get(bci.index()..)?);
        let instruction = decode(&mut reader, bci)?;
        Some((instruction, Bci((self.bytes.len() - reader.0.len()).try_into().ok()?)))
    }

    /// The next instruction from `bci` on that branches, uses a monitor or is `wide`. Others are skipped without
    /// decoding.
    #[inline]
    pub(super) fn next_branch_or_monitor(&self, bci: Bci) -> Option<Bci> {
        const LENGTHS: [u8; 256] = {
            let mut lengths = [0; 256];
            let mut opcode = 0;
            while opcode < 256 {
                lengths[opcode] = match opcode {
                    0x99..=0xab | 0xc2..=0xc4 | 0xc6.. => 0,
                    0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3a | 0xbc => 2,
                    0x11 | 0x13 | 0x14 | 0x84 | 0xb2..=0xb8 | 0xbb | 0xbd | 0xc0 | 0xc1 => 3,
                    0xc5 => 4,
                    0xb9 | 0xba => 5,
                    _ => 1,
                };
                opcode += 1;
            }
            lengths
        };
        let mut at = bci.index();
        while let length @ 1.. = LENGTHS[usize::from(*self.bytes.get(at)?)] {
            at += usize::from(length);
        }
        Some(Bci(at as u16))
    }

    /// The mnemonic of the opcode at `bci`.
    pub fn mnemonic(&self, bci: Bci) -> Option<&'static str> {
        mnemonic(*self.bytes.get(bci.index())?)
    }
}

fn shuffle(pops: u8, pushes: &'static [u8]) -> Instruction<'static> {
    Shuffle(super::Shuffle { pops, pushes })
}

fn relative(at: Bci, offset: i32) -> Option<Bci> {
    i32::from(at.0).checked_add(offset)?.try_into().ok().map(Bci)
}

fn near(reader: &mut Reader, at: Bci) -> Option<Bci> {
    relative(at, (reader.u16()? as i16).into())
}

fn far(reader: &mut Reader, at: Bci) -> Option<Bci> {
    relative(at, reader.u32()? as i32)
}

fn array_type(code: u8) -> Option<Type> {
    b"ZCFDBSIJ".get(usize::from(code.checked_sub(4)?)).map(|&letter| Type::of(letter))
}

#[inline(never)]
fn wide(reader: &mut Reader) -> Option<Instruction<'static>> {
    let (opcode, local) = (reader.u8()?, reader.u16()?);
    Some(match decode(&mut Reader(&[opcode, 0, 0]), Bci(0))? {
        Load(kind, _) if opcode <= 0x19 => Load(kind, local),
        Store(kind, _) if opcode <= 0x3a => Store(kind, local),
        Increment(..) => Increment(local, reader.u16()? as i16),
        Ret(_) => Ret(local),
        _ => return None,
    })
}

#[inline(never)]
fn switch<'a>(reader: &mut Reader<'a>, at: Bci, table: bool) -> Option<Instruction<'a>> {
    reader.take(3 - at.index() % 4)?;
    let default = far(reader, at)?;
    let first = reader.u32()? as i32;
    let words = if table { i64::from(reader.u32()? as i32) - i64::from(first) + 1 } else { 2 * i64::from(first) };
    let words = reader.take(usize::try_from(words).ok().filter(|&words| words > 0 || !table)? * 4)?.as_chunks().0;
    let switch = super::Switch { default, low: table.then_some(first), origin: at, words };
    switch.offsets().all(|(_, offset)| relative(at, offset).is_some()).then_some(Switch(switch))
}
