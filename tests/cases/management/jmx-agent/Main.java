import com.sun.tools.attach.VirtualMachine;
import java.util.Map;
import javax.management.*;
import javax.management.remote.*;

public class Main {
    static final long PID = ProcessHandle.current().pid();

    static void question(String address) throws Exception {
        try (JMXConnector connector = JMXConnectorFactory.connect(new JMXServiceURL(address))) {
            MBeanServerConnection server = connector.getMBeanServerConnection();
            System.out.println("this process " + server.getAttribute(new ObjectName("java.lang:type=Runtime"), "Pid").equals(PID));
            ObjectName commands = new ObjectName("com.sun.management:type=DiagnosticCommand");
            System.out.println("version " + ((String) server.invoke(commands, "vmVersion", null, null)).contains("JDK "));
            for (MBeanOperationInfo operation : server.getMBeanInfo(commands).getOperations()) {
                if (operation.getName().matches("gcRun|gcHeapDump|threadPrint|managementAgentStart")) {
                    System.out.println(operation.getName() + " takes " + operation.getSignature().length);
                }
            }
            try {
                server.invoke(commands, "vmUptime", new Object[] {new String[] {"\nGC.run"}}, new String[] {String[].class.getName()});
            } catch (RuntimeMBeanException e) {
                System.out.println("a second command: " + e.getCause().getClass().getName());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        var link = Class.forName("jdk.internal.agent.ConnectorAddressLink").getMethod("importRemoteFrom", int.class);
        question((String) ((Map<?, ?>) link.invoke(null, 0)).get("sun.management.JMXConnectorServer.0.remoteAddress"));

        VirtualMachine self = VirtualMachine.attach(Long.toString(PID));
        System.out.println("command " + self.getAgentProperties().getProperty("sun.java.command"));
        System.out.println("host " + self.getSystemProperties().getProperty("java.rmi.server.hostname"));
        question(self.startLocalManagementAgent());
        self.detach();
    }
}
