import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertThrows;
import static org.mockito.ArgumentMatchers.anyInt;
import static org.mockito.ArgumentMatchers.anyString;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.mock;
import static org.mockito.Mockito.never;
import static org.mockito.Mockito.spy;
import static org.mockito.Mockito.verify;
import static org.mockito.Mockito.when;

import org.junit.Test;

public class ShopTest {
    private final Shop.Stock stock = mock(Shop.Stock.class);
    private final Shop.Prices prices = spy(new Shop.Prices());
    private final Shop shop = new Shop(stock, prices);

    @Test
    public void sellsWhatIsInStock() {
        when(stock.count("tea")).thenReturn(5);
        assertEquals(6, shop.sell("tea", 2));
        verify(stock).take("tea", 2);
    }

    @Test
    public void usesTheCurrentPrice() {
        when(stock.count(anyString())).thenReturn(9);
        doReturn(40L).when(prices).of("rice");
        assertEquals(120, shop.sell("rice", 3));
    }

    @Test
    public void refusesWhatIsSoldOut() {
        assertThrows(IllegalArgumentException.class, () -> shop.sell("salt", 1));
        verify(stock, never()).take(anyString(), anyInt());
    }
}
