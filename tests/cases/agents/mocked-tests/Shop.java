public class Shop {
    public static final class Stock {
        public int count(String item) {
            throw new IllegalStateException("no database");
        }

        public void take(String item, int count) {
            throw new IllegalStateException("no database");
        }
    }

    public static final class Prices {
        public long of(String item) {
            return item.length();
        }
    }

    private final Stock stock;
    private final Prices prices;

    public Shop(Stock stock, Prices prices) {
        this.stock = stock;
        this.prices = prices;
    }

    public long sell(String item, int count) {
        if (stock.count(item) < count) throw new IllegalArgumentException("sold out");
        stock.take(item, count);
        return prices.of(item) * count;
    }
}
