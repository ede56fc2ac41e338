import java.util.*;
import javax.crypto.*;
import javax.crypto.spec.*;

public class Main extends Show {
    static final Random random = new Random(3);

    static byte[] noise(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    /** In pieces of random sizes, and sometimes within one array. */
    static byte[] run(Cipher cipher, byte[] input) throws Exception {
        int from = random.nextInt(40), to = random.nextInt(40), end = from + input.length, first = to;
        byte[] source = new byte[end + 80];
        System.arraycopy(input, 0, source, from, input.length);
        boolean isShared = random.nextBoolean();
        byte[] target = isShared ? source : new byte[source.length];
        while (!isShared && from < end && random.nextInt(5) > 0) {
            int count = random.nextInt(end - from + 1);
            to += cipher.update(source, from, count, target, to);
            from += count;
        }
        return Arrays.copyOfRange(target, first, to + cipher.doFinal(source, from, end - from, target, to));
    }

    public static void main(String[] args) throws Exception {
        for (String name : List.of("AES/ECB/PKCS5Padding", "AES/CBC/PKCS5Padding", "AES/CTR/NoPadding", "AES/GCM/NoPadding",
                "AES/CFB/NoPadding", "DESede/CBC/PKCS5Padding", "DESede/CTR/NoPadding")) {
            int hash = 0, restored = 0;
            for (int round = 0; round < 60; round++) {
                boolean isAes = name.startsWith("AES");
                var key = new SecretKeySpec(noise(isAes ? 16 + 8 * (round % 3) : 24), name.split("/")[0]);
                byte[] start = noise(isAes ? 16 : 8), plain = noise(random.nextInt(1 << random.nextInt(isAes ? 14 : 8)));
                // The counter carries, into its upper half and out of it.
                if (round % 4 < 2) Arrays.fill(start, round % 4 * 5, start.length - 1, (byte) -1);
                var parameters = name.contains("GCM") ? new GCMParameterSpec(128, start)
                    : name.contains("ECB") ? null : new IvParameterSpec(start);
                Cipher cipher = Cipher.getInstance(name);
                cipher.init(Cipher.ENCRYPT_MODE, key, parameters);
                byte[] sealed = run(cipher, plain);
                hash = 31 * hash + Arrays.hashCode(sealed);
                cipher.init(Cipher.DECRYPT_MODE, key, parameters);
                if (Arrays.equals(run(cipher, sealed), plain)) restored++;
            }
            say(name, hash, restored);
        }
    }
}
