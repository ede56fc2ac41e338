//! Rust closures as the bodies of Java's `native` methods.

use std::collections::HashMap;
use sunda::testing::Fixture;
use sunda::{Exception, Object, Vm};

const JAVA: &str = r#"
package demo;

class Ferry {
    final String name = "Portlink";

    static native long mix(long a, long b);
    static native void scale(double[] values, double factor);
    static native int fare(String port) throws java.io.IOException;
    native String greet(String passenger);

    static String report() {
        double[] weights = {1.5, 2.5};
        scale(weights, 2);
        String report = new Ferry().greet(null) + ": " + mix(1, 1) + " " + weights[1];
        try {
            return report + " " + fare("Merak") + " " + fare("Atlantis");
        } catch (java.io.IOException e) {
            return report + ", " + e.getMessage();
        }
    }
}
"#;

pub fn main() -> sunda::Result<()> {
    let fares = HashMap::from([("Merak", 22_700), ("Panjang", 65_000)]);
    let vm = Fixture::new()
        .inline("Ferry.java", JAVA)
        // The types choose the method.
        .intrinsic("demo.Ferry.mix", |a: i64, b: i64| a ^ b.rotate_left(7))
        // The slice is the Java array itself.
        .intrinsic("demo.Ferry.scale", |values: &mut [f64], factor: f64| values.iter_mut().for_each(|v| *v *= factor))
        // A closure can own state, and an `Err` throws.
        .intrinsic("demo.Ferry.fare", move |port: &str| {
            fares.get(port).copied().ok_or_else(|| Exception::new("java.io.IOException", format!("no ferry to {port}")))
        })
        .start()?;

    // One can be added later, too. This one has a receiver, takes null, and calls back into Java.
    vm.intrinsic("demo.Ferry.greet", |vm: Vm, this: &Object, passenger: Option<&str>| -> sunda::Result<String> {
        let ferry: String = this.get("name")?;
        vm.call_static("java.lang.String", "format", ("%s welcomes %s", [&*ferry, passenger.unwrap_or("all")]))
    })?;

    let report: String = vm.call_static("demo.Ferry", "report", ())?;
    println!("{report}");
    assert_eq!(report, "Portlink welcomes all: 129 5.0, no ferry to Atlantis");
    Ok(())
}
