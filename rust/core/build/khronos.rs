//! Reads `khronos.tsv`, whose heading describes its rows.

use crate::Operand;

#[derive(Default)]
pub struct Khronos {
    pub opcodes: Vec<(&'static str, u32, Vec<Operand>)>,
    pub spellings: Vec<Spelling>,
    pub kinds: Vec<Kind>,
    pub generators: Vec<(u32, &'static str)>,
}

#[derive(Clone, Default)]
pub struct Spelling {
    pub name: &'static str,
    pub aliases: Vec<&'static str>,
    pub minor_version: u32,
    pub extensions: Vec<&'static str>,
}

pub struct Kind {
    pub name: &'static str,
    pub is_mask: bool,
    pub enumerants: Vec<Enumerant>,
}

pub struct Enumerant {
    pub spelling: Spelling,
    pub value: u32,
    pub parameters: Vec<Operand>,
    pub capabilities: Vec<&'static str>,
}

pub fn read() -> Khronos {
    let mut khronos = Khronos::default();
    for line in include_str!("khronos.tsv").lines().filter(|line| !line.starts_with('#')) {
        let mut row: Vec<&'static str> = line.split('\t').collect();
        row.resize(8, "");
        match row[0] {
            "opcode" => khronos.opcodes.push((row[1], number(row[2]), operands(row[3]))),
            "spelling" => khronos.spellings.push(spelling(row[1], row[2], row[3], row[4])),
            "kind" => khronos.kinds.push(Kind {
                name: row[1],
                is_mask: row[2] == "BitEnum",
                enumerants: Vec::new(),
            }),
            "enumerant" => {
                let kind = khronos.kinds.last_mut().expect("a kind precedes its enumerants");
                kind.enumerants.push(Enumerant {
                    spelling: spelling(row[1], row[3], row[5], row[6]),
                    value: number(row[2]),
                    parameters: operands(row[4]),
                    capabilities: list(row[7]),
                });
            }
            "generator" => khronos.generators.push((number(row[1]), row[2])),
            other => panic!("unknown row {other:?} in khronos.tsv"),
        }
    }
    for kind in &mut khronos.kinds {
        kind.enumerants.sort_by_key(|enumerant| enumerant.value);
    }
    khronos
}

fn spelling(
    name: &'static str,
    aliases: &'static str,
    minor_version: &str,
    extensions: &'static str,
) -> Spelling {
    Spelling {
        name,
        aliases: list(aliases),
        minor_version: if minor_version.is_empty() { 0 } else { number(minor_version) },
        extensions: list(extensions),
    }
}

fn number(field: &str) -> u32 {
    field.parse().expect("a number in khronos.tsv")
}

fn list(field: &'static str) -> Vec<&'static str> {
    field.split(',').filter(|item| !item.is_empty()).collect()
}

fn operands(field: &'static str) -> Vec<Operand> {
    let operand = |text: &str| Operand {
        kind: text.trim_end_matches(['?', '*']).to_owned(),
        repeat: match text.chars().last() {
            Some('?') => "Optional",
            Some('*') => "Many",
            _ => "Once",
        },
    };
    list(field).into_iter().map(operand).collect()
}
