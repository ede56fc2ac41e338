//! A diagnostic command's line: its name, then arguments and `option` or `option=value` in any order.
//! Quotes keep a word together, and are removed.
#![forbid(unsafe_code)]

/// Something that a command takes.
pub struct Parameter {
    pub name: &'static str,
    pub description: &'static str,
    pub ty: Type,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Boolean,
    Integer,
    Text,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Given by name.
    Option,
    /// Given by position, as is a mandatory one.
    Argument,
    Mandatory,
}

/// The value of each parameter that a line gives.
#[derive(Debug, Default)]
pub struct Arguments(Vec<(&'static str, String)>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    #[error("Format error in diagnostic command arguments: a quote is not closed.")]
    Quote,
    #[error("Unknown argument '{0}' in diagnostic command.")]
    Unknown(String),
    #[error("The argument '{0}' is given twice.")]
    Duplicate(&'static str),
    #[error("The argument '{0}' is mandatory.")]
    Missing(&'static str),
    #[error("The argument '{0}' must be {1}.")]
    Value(&'static str, &'static str),
}

impl Type {
    /// As help and the bean give it.
    pub fn name(self) -> &'static str {
        match self {
            Type::Boolean => "BOOLEAN",
            Type::Integer => "INT",
            Type::Text => "STRING",
        }
    }
}

/// The command's name, and the rest of the line.
pub fn split_name(line: &str) -> (&str, &str) {
    let line = line.trim_ascii();
    line.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((line, ""))
}

impl Arguments {
    pub fn parse(text: &str, parameters: &[Parameter]) -> Result<Arguments, LineError> {
        let mut arguments = Arguments::default();
        for word in words(text)? {
            let (parameter, value) = arguments.place(&word, parameters)?;
            if arguments.get(parameter.name).is_some() {
                return Err(LineError::Duplicate(parameter.name));
            }
            arguments.0.push((parameter.name, checked(parameter, value)?));
        }
        let missing = parameters.iter().find(|it| it.role == Role::Mandatory && arguments.get(it.name).is_none());
        missing.map_or(Ok(arguments), |parameter| Err(LineError::Missing(parameter.name)))
    }

    /// The parameter that the next word is for, and its value.
    fn place<'a>(&self, word: &'a str, parameters: &'a [Parameter]) -> Result<(&'a Parameter, &'a str), LineError> {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if let Some(named) =
            parameters.iter().find(|it| it.name == name && (it.role == Role::Option || value.is_some()))
        {
            return Ok((named, value.unwrap_or_default()));
        }
        let mut positional = parameters.iter().filter(|it| it.role != Role::Option).enumerate();
        match positional.find(|(_, parameter)| self.get(parameter.name).is_none()) {
            // A misspelt option must not become the name of a file. A later argument may be a negative number.
            Some((position, parameter)) if position > 0 || !word.starts_with('-') => Ok((parameter, word)),
            _ => Err(LineError::Unknown(name.to_owned())),
        }
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.iter().find_map(|(given, value)| (given == name).then_some(value))
    }

    /// Empty if it was not given.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.get(name) == Some("true")
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }
}

fn checked(parameter: &Parameter, value: &str) -> Result<String, LineError> {
    match parameter.ty {
        Type::Boolean if value.is_empty() || value.eq_ignore_ascii_case("true") => Ok("true".into()),
        Type::Boolean if value.eq_ignore_ascii_case("false") => Ok("false".into()),
        Type::Boolean => Err(LineError::Value(parameter.name, "true or false")),
        Type::Integer if value.parse::<i64>().is_err() => Err(LineError::Value(parameter.name, "an integer")),
        Type::Integer | Type::Text => Ok(value.into()),
    }
}

/// A quote opens only at the start of a word or of a value, so that `it's.hprof` is a plain name.
fn words(text: &str) -> Result<Vec<String>, LineError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    for c in text.chars() {
        let is_at_start = word.as_ref().is_none_or(|word| word.ends_with('='));
        match quote {
            Some(open) if c == open => quote = None,
            None if is_at_start && matches!(c, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            None if c.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    if quote.is_some() { Err(LineError::Quote) } else { Ok(words) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<String, LineError> {
        let parameters = [
            ("file", Type::Text, Role::Mandatory),
            ("more", Type::Text, Role::Argument),
            ("-all", Type::Boolean, Role::Option),
            ("-gz", Type::Integer, Role::Option),
        ];
        let parameters = parameters.map(|(name, ty, role)| Parameter { name, description: "", ty, role });
        let arguments = Arguments::parse(text, &parameters)?;
        Ok(arguments.iter().map(|(name, value)| format!("{name}:{value};")).collect())
    }

    #[test]
    fn words_find_their_parameters() {
        assert_eq!(parse(" -all  it's\t-gz=1 -1").unwrap(), "-all:true;file:it's;-gz:1;more:-1;");
        assert_eq!(parse("file='a b' x=\"'\" -all=FALSE").unwrap(), "file:a b;more:x=';-all:false;");
        assert_eq!(parse("file ''").unwrap(), "file:file;more:;");
    }

    #[test]
    fn a_bad_line_is_refused_for_its_fault() {
        assert_eq!(parse("-al x"), Err(LineError::Unknown("-al".into())));
        assert_eq!(parse("a b c"), Err(LineError::Unknown("c".into())));
        assert_eq!(parse("-all"), Err(LineError::Missing("file")));
        assert_eq!(parse("a file=b"), Err(LineError::Duplicate("file")));
        assert_eq!(parse("a -gz"), Err(LineError::Value("-gz", "an integer")));
        assert_eq!(parse("'a"), Err(LineError::Quote));
    }
}
