class Plain {
    static void main() { System.out.println("plain"); }
}

class Instance {
    void main(String[] args) { System.out.println(getClass().getName() + " " + args[0]); }
}

class Inherited extends Instance {}

interface Program {
    default void main() { System.out.println("default in " + getClass().getName()); }
}

class Defaulted implements Program {}

class Both extends Instance {
    static void main() { System.out.println("without arguments"); }
}

class Failing {
    Failing() { throw new IllegalStateException(); }

    void main() {}
}

abstract class Abstract {
    void main() {}
}
